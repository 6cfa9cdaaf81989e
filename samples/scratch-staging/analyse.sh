#!/bin/sh
#STAGE pool=flash capacity=600GB
#STAGE in=/projects/survey/raw out=/projects/survey/results
srun sleep 30
