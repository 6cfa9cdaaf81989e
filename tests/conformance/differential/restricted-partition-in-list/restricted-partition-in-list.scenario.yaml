# Recorded on Slurm 26.11.0-0rc1.
title: A list of partitions that includes one that the user may not use
steps:
  - run: sbatch --parsable -p main,admin --wrap "sleep 100"
    stdout: '1'
  - run: sbatch --parsable -N 1 -p admin,main --wrap "sleep 100"
    stdout: '2'
  - run: sbatch --parsable -p main,resv --wrap "sleep 100"
    stdout: '3'
  - run: sbatch --parsable -N 1 -p resv,admin --wrap "sleep 100"
    stdout: '4'
  - sleep: 5
  - run: squeue -h -S i -o "%i|%P|%D|%T|%r"
    user: root
    stdout: |-
      1|main|1|RUNNING|None
      2|main|1|RUNNING|None
      3|main|1|RUNNING|None
      4|resv,admin|1|PENDING|PartitionConfig
