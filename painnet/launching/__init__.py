"""Starting studies: one or a sweep, here or as SLURM jobs."""
