"""What the shares of a dump say about the population: masses, weights and what they leave open."""
