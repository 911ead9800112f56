# No exclusion, and a binary outcome that hardly tells the strata apart. 5b holds exactly.
data: {cluster: village, assignment: offered, uptake: took, outcome: y, covariates: [x]}
assumptions: {homogeneity: [5b]}
simulation:
  clusters: 40
  cluster_size: [8, 17]
  shares: {never_taker: 0.3, complier: 0.5, always_taker: 0.2}
  uptake: {icc: 0.05, slopes: {x: 0.3}}
  outcome:
    means: {never_taker: [0.4, 0.33], complier: [0.45, 0.25], always_taker: [0.22, 0.2]}
    icc: 0.05
    slopes: {x: 0.3}
