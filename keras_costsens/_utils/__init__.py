"""What any program needs: atomic files, progress, threads and notes."""
