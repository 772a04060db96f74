# Rscript em.R PACKAGE LARGEST_K STARTS SEED LEAST_SECONDS
# Chooses k for data.csv by BIC. Prints that k, and the median CPU seconds of the search.
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- setNames(as.list(as.numeric(arguments[-1])), c("largest_k", "starts", "seed", "least_seconds"))
suppressMessages(library(arguments[1], character.only = TRUE))
data <- read.csv("data.csv")
sizes <- seq_len(numbers$largest_k)

searches <- list(
  # Each component has its own covariance. The one start is mclust's own, from a hierarchical clustering.
  mclust = function() Mclust(data, G = sizes, modelNames = if (ncol(data) == 1) "V" else "VVV", verbose = FALSE)$G,
  # flexmix drops a component whose weight falls under 0.05, so a fit may have fewer than it began with.
  flexmix = function() {
    model <- FLXMRglm(family = "poisson", offset = log(data$exposure))
    fits <- stepFlexmix(count ~ 1, data = data, model = model, k = sizes, nrep = numbers$starts, verbose = FALSE)
    getModel(fits, "BIC")@k
  }
)

seconds <- c()
while (sum(seconds) < numbers$least_seconds) {
  set.seed(numbers$seed)
  time <- system.time(k <- searches[[arguments[1]]](), gcFirst = FALSE)
  seconds <- c(seconds, time[["user.self"]] + time[["sys.self"]])
}
cat(k, median(seconds), "\n")
