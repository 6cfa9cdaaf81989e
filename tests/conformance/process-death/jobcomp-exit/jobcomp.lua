function slurm_jobcomp_log_record()
    os.exit(3)
end
