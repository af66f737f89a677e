"""Each user's appetite for surprise (Abbas & Niu 2019), and re-ranking."""
