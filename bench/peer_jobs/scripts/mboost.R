# Arguments: CORES FOLDER stabsel STEPS PAIRS Q, or CORES FOLDER gamboost STEPS
source(Sys.getenv("PEER_COMMON"))
suppressMessages({ library(mboost); library(stabs) })
d <- read_shared(args[2])
numbers <- as.integer(args[-(1:3)])
x <- scale(d$x, scale = FALSE)
colnames(x) <- paste0("x", seq_len(ncol(x)))
y <- factor(d$case)
control <- boost_control(mstop = numbers[1])

stable <- function() {
  model <- glmboost(cbind(one = 1, x), y, family = Binomial(), center = FALSE, control = control)
  halves <- subsample(model.weights(model), B = numbers[2], strata = y)
  found <- stabsel(model, q = numbers[3], cutoff = 0.75, folds = halves, B = numbers[2], mc.cores = cores)
  list(frequency = unname(found$max[-1]))
}
additive <- function() {
  learners <- c("bols(one, intercept = FALSE)", sprintf("bols(%s, intercept = FALSE)", colnames(x)),
                sprintf("bbs(%s, center = TRUE, df = 1)", colnames(x)))
  model <- gamboost(reformulate(learners, "y"), data.frame(x, one = 1, y), family = Binomial(), control = control)
  list(fitted = c(fitted(model)))
}
answer_timed(if (args[3] == "stabsel") stable() else additive())
