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
