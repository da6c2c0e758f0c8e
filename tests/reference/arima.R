# R's answers for the cases of arima_cases.py, which pipes them in: python -m tests.reference.arima_cases
cases <- jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE, simplifyMatrix = FALSE)
answer <- function(case) {
  y <- case$values
  time <- if (case$trend == "linear" || (case$order[2] == 1 && case$trend != "none")) seq_along(y)
  seasonal <- list(order = case$seasonal_order, period = case$period)
  one <- function(method) tryCatch(
    suppressWarnings(arima(y, case$order, seasonal, xreg = time, include.mean = case$trend != "none", method = method)),
    error = function(e) NULL
  )
  lapply(Filter(Negate(is.null), lapply(c("CSS-ML", "ML"), one)), function(fit) {
    list(log_likelihood = fit$loglik, arma = I(unname(fit$coef[seq_len(sum(fit$arma[1:4]))])))
  })
}
cat(jsonlite::toJSON(lapply(cases, answer), auto_unbox = TRUE, digits = I(9)))
