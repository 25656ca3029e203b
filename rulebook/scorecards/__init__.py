"""Points scorecards: sums over bands of the inputs."""
