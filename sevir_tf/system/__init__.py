"""What any program needs of its machine: devices, workers, threads, the console and safe writing of files."""
