# Five clusters an arm, of uneven size, that differ much.
data: {cluster: village, assignment: offered, uptake: took, outcome: y, covariates: [x]}
assumptions: {exclusion: [never_taker]}
simulation:
  clusters: 10
  cluster_size: [20, 80]
  shares: {never_taker: 0.4, complier: 0.6}
  uptake: {icc: 0.1, slopes: {x: 0.3}}
  outcome: {means: {never_taker: 0.4, complier: [0.5, 0.3]}, icc: 0.1, slopes: {x: 0.4}}
