#!/bin/sh
srun sleep 300
