"""What a question asks: its own words, its codes and the turns before it."""
