#!/bin/sh
#STAGE pool=flash capacity=1GB in=/etc
sleep 1
