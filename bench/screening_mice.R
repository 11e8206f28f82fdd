# PLCOm2012's inputs imputed by mice: reads the first file, and writes the completed tables to the second.
files <- commandArgs(TRUE)
set.seed(1)
imputed <- mice::mice(read.csv(files[1]), m = 20, maxit = 20, printFlag = FALSE)
write.csv(mice::complete(imputed, "long"), files[2], row.names = FALSE)
