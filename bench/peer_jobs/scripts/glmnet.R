# cv.glmnet, and then many fits at one penalty. Arguments: CORES FOLDER lasso|elastic-net DRAWS LAMBDA
source(Sys.getenv("PEER_COMMON"))
suppressMessages({ library(glmnet); library(doParallel) })
d <- read_shared(args[2])
answer_timed(stable_net(d$x, d$case, args[3], as.integer(args[4]), as.numeric(args[5])))
