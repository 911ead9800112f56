# Vitamin A and child survival (Sommer and Zeger), from the six published counts.
data:
  path: ../sample_data/vitamin_a.csv
  assignment: assigned
  uptake: took_supplement
  outcome: survived
  frequency: children
assumptions:
  # Being assigned does nothing for a child who does not take it. Try: --set assumptions.exclusion=[]
  exclusion: [never_taker]
priors:
  # Uniform on the compliers' share, and on each probability of survival.
  strata:
    intercept: normal(0, 1)
  outcome:
    intercept: logistic(0, 1)
