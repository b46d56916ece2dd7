"""What any long job needs: safe files, a cache, progress, signals, threads and devices."""
