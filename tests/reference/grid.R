# Reference answers from R (stats, lmtest, sandwich, urca), so that the tests need no R.
# Run from the project's root: Rscript tests/reference/grid.R
suppressMessages({ library(lmtest); library(sandwich); library(urca); library(jsonlite) })

# The same noise as tests/series.py.
e <- function(n, seed) {
  state <- seed
  values <- numeric(n + 1)
  for (i in seq_len(n + 1)) {
    total <- 0
    for (j in 1:12) { state <- (48271 * state) %% 2147483647; total <- total + state %% 1000 }
    values[i] <- (total - 5994) / 1000
  }
  values[-1]
}
ar1 <- function(phi, z) as.numeric(filter(z, phi, method = "recursive"))

series <- list()
for (n in c(20, 60, 250, 3000)) for (phi in c(-0.7, 0, 0.4, 0.95, 1)) {
  seed <- n + round(10 * phi) + 10
  y <- ar1(phi, e(n, seed))
  x1 <- ar1(0.5, e(n, seed + 1000)); x2 <- cumsum(e(n, seed + 2000))
  lags <- min(12, n / 5)
  gapped <- replace(y, seq(3, n - 1, by = 7), NA)
  model <- lm(y ~ x1 + x2)
  hac <- coeftest(model, vcov = NeweyWest(model, lag = lags, prewhite = FALSE, adjust = FALSE))
  box <- function(type) unlist(Box.test(y, lags, type, fitdf = 1)[c("statistic", "p.value")], use.names = FALSE)
  godfrey <- bgtest(model, order = lags)
  ml <- if (phi < 0.9) arima(y, c(1, 0, 0), xreg = cbind(x1, x2), method = "ML", optim.control = list(reltol = 1e-14))
  series[[length(series) + 1]] <- list(
    n = n, phi = phi, seed = seed, lags = lags,
    acf = c(acf(y, lags, plot = FALSE)$acf)[-1], pacf = c(pacf(y, lags, plot = FALSE)$acf),
    acf_with_gaps = c(acf(gapped, lags, plot = FALSE, na.action = na.pass)$acf)[-1],
    ljung_box = box("Ljung-Box"), box_pierce = box("Box-Pierce"),
    coefficients = unname(coef(summary(model))[, c(1, 2, 4)]), hac = unname(hac[, c(2, 4)]),
    r_squared = summary(model)$r.squared, log_likelihood = c(logLik(model)),
    d = unname(dwtest(model, exact = FALSE)$statistic),
    # Pan's method, which lmtest uses, holds only for short series.
    d_p_value = if (n <= 60) dwtest(model, exact = TRUE, iterations = 200)$p.value,
    breusch_godfrey = unname(c(godfrey$statistic, godfrey$p.value)),
    adf = sapply(c("drift", "trend"), function(type) ur.df(y, type, lags = 3)@teststat[1], USE.NAMES = FALSE),
    kpss = sapply(c("mu", "tau"), function(type) ur.kpss(y, type, use.lag = 4)@teststat, USE.NAMES = FALSE),
    periodogram = head(spec.pgram(y, taper = 0, detrend = FALSE, demean = TRUE, fast = FALSE, plot = FALSE)$spec, 10),
    ar1_errors = if (!is.null(ml)) list(estimates = unname(coef(ml)), errors = unname(sqrt(diag(vcov(ml)))),
                                        log_likelihood = ml$loglik)
  )
}

models <- list()
for (ar in list(numeric(), 0.6, -0.95, c(1.5, -0.75), c(0.3, -0.2, 0.5))) for (ma in list(numeric(), 0.8, c(1.5, 1), c(-0.4, 0.2, 0.1, 2))) {
  if (!length(c(ar, ma))) next
  models[[length(models) + 1]] <- list(
    ar = I(ar), ma = I(ma), acf = unname(ARMAacf(ar, ma, 8))[-1], pacf = ARMAacf(ar, ma, 8, pacf = TRUE),
    impulse_response = ARMAtoMA(ar, ma, 8), variance = 1 + sum(ARMAtoMA(ar, ma, 5000)^2)
  )
}
lines <- function(items) paste(sapply(items, toJSON, digits = I(15), auto_unbox = TRUE, null = "null"), collapse = ",\n")
writeLines(sprintf('{"r": "%s", "series": [\n%s\n], "models": [\n%s\n]}', getRversion(), lines(series), lines(models)),
           "tests/reference/grid.json")
