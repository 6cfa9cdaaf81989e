#!/bin/sh
#BB_LUA pool=scratch capacity=100GB
sleep 10
