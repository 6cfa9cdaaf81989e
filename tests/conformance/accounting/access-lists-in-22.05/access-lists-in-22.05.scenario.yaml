# Recorded on Slurm 22.05.8 with slurmdbd.
title: The access lists of a partition without enforced associations
lua: '5.1'
slurm: '22.05'
steps:
  - run: sacctmgr -i add account chem
    user: root
  - run: sacctmgr -i add account organic parent=chem
    user: root
  - run: sacctmgr -i add user alice account=organic,chem defaultaccount=organic
    user: root
  - sleep: 1
  - run: sbatch --parsable -p group --wrap "sleep 100"
    exit: 1
    stdout: ''
    stderr_has:
      - "sbatch: error: Batch job submission failed: User's group not permitted to use this partition"
  - run: sbatch --parsable -p chem --wrap "sleep 100"
    stdout: '1'
  - run: sbatch --parsable -p chem -A chem --wrap "sleep 100"
    stdout: '2'
  - run: sbatch --parsable -p nochem --wrap "sleep 100"
    stdout: '3'
  - run: sbatch --parsable -p nochem -A chem --wrap "sleep 100"
    stdout: '4'
  - sleep: 5
  - run: squeue -h -S i -o "%i|%P|%a|%T|%r"
    user: root
    stdout: |-
      1|chem|organic|PENDING|Job's account not permitted to use this partition (chem allows chem not organic)
      2|chem|chem|RUNNING|None
      3|nochem|organic|RUNNING|None
      4|nochem|chem|PENDING|Job's account not permitted to use this partition (nochem denies chem including chem)
