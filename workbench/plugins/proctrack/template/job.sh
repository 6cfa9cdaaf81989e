#!/bin/sh
srun sleep 10
