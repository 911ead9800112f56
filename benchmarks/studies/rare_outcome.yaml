# About 20 events in the whole trial.
data: {assignment: offered, uptake: took, outcome: y}
assumptions: {exclusion: [never_taker]}
simulation:
  people: 2000
  shares: {never_taker: 0.3, complier: 0.7}
  outcome: {means: {never_taker: 0.015, complier: [0.012, 0.004]}}
