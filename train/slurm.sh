#!/bin/bash
# Trains on several nodes, with one worker on each that uses all of its GPUs:
#
#     sbatch train/slurm.sh --config train/thesis_maml_mae.yaml --sevir_data sevir/ --meta_batch_size 8
#
# The workers listen on every interface, without authentication or encryption: use a trusted network.
# The run's folder must be on a shared disk. Submitting the same command again resumes.

#SBATCH --job-name=sevir-tf
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=24:00:00
# Two minutes' notice before the time limit, in which the run saves itself.
#SBATCH --signal=TERM@120

exec srun --kill-on-bad-exit --wait=120 sevir-tf train "$@"
