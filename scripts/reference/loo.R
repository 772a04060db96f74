# Prints the figures that tests/suite/comparison.rs holds for PSIS-LOO. Run it from the project's root.
counts <- c(read.csv("configs/data/earthquakes.csv")$count, 70)
# Evenly spread logistic variates stand in for draws, so that both languages can make them.
spread <- function(step) qlogis((seq_len(1000) * sqrt(step)) %% 1)
weight <- plogis(0.7 + 0.2 * spread(2))
low <- 15.5 * exp(0.03 * spread(3))
high <- 26.5 * exp(0.035 * spread(5))
log_likelihood <- sapply(counts, \(x) log(weight * dpois(x, low) + (1 - weight) * dpois(x, high)))
result <- suppressWarnings(loo::loo(log_likelihood, r_eff = rep(1, length(counts))))
k <- result$diagnostics$pareto_k
print(c(result$estimates["elpd_loo", ], max_k = max(k), high = sum(k > 0.7)), digits = 14)
