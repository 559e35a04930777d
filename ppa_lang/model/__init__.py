"""One model of a population: claims about it, their lowering to rows over masses, and witnesses."""
