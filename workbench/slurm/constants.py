"""The numbers that have a special meaning in Slurm's structures."""

# The value of a field that is not set, by field width. NO_VAL is for 32 bits.
NO_VAL8 = 0xFE
NO_VAL16 = 0xFFFE
NO_VAL = 0xFFFF_FFFE
NO_VAL64 = 0xFFFF_FFFF_FFFF_FFFE

# The value that means "unlimited", by field width.
INFINITE16 = 0xFFFF
INFINITE = 0xFFFF_FFFF
INFINITE64 = 0xFFFF_FFFF_FFFF_FFFF

# Slurm adds this to a job's nice value, so that a negative value fits an unsigned field.
NICE_OFFSET = 0x8000_0000

BATCH_STEP_ID = 0xFFFF_FFFB
EXTERN_STEP_ID = 0xFFFF_FFFC

MEM_PER_CPU = 2**63  # This bit of a memory size means that the size is for each CPU.
# Maps the other name of a job's field to the name under which Slurm stores it.
JOB_FIELD_ALIASES = {
    "gres": "tres_per_node",
    "ntasks_per_gpu": "ntasks_per_tres",
    "oversubscribe": "shared",
    "pack_job_offset": "het_job_offset",
}
