# auto.arima and ets on each series of a JSON file: one line of JSON for each, with the CPU seconds taken.
suppressMessages({library(forecast); library(jsonlite)})
for (case in fromJSON(commandArgs(TRUE)[1], simplifyDataFrame = FALSE)) {
  history <- ts(case$history, frequency = case$period)
  answer <- list(name = case$name)
  for (method in c("auto.arima", "ets")) {
    seconds <- system.time(f <- forecast(get(method)(history), h = case$horizon, level = c(80, 95)), gcFirst = FALSE)
    answer[[method]] <- list(
      mean = as.numeric(f$mean), seconds = seconds[["user.self"]],
      lower80 = as.numeric(f$lower[, 1]), upper80 = as.numeric(f$upper[, 1]),
      lower95 = as.numeric(f$lower[, 2]), upper95 = as.numeric(f$upper[, 2])
    )
  }
  cat(toJSON(answer, auto_unbox = TRUE, digits = NA), "\n", sep = "")
}
