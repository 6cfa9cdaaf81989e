#!/bin/sh
srun sleep 20
