"""The Gibbs sampler of Forastiere, Mealli and VanderWeele (2016), section 4.3 of the supplement."""
