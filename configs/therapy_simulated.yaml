# A SIMULATED two-stage trial. The true means are in sample_data/therapy_simulated_truth.csv.
design: sequential
data:
  path: ../sample_data/therapy_simulated.csv
  stages:
    - assignment: offered_1
      uptake: attended_1
      intermediates: [week_6]
    - assignment: offered_2
      uptake: attended_2
  outcome: week_12
  covariates: [baseline]
estimands:
  regimes:
    rescue: [treat, {treat_if: week_6, below: 0.5}]
simulation:  # what ced simulate made the data from; ced fit does not use it
  people: 1200
  shares: {never_taker: 0.25, complier: 0.6, always_taker: 0.15}
  uptake:
    slopes: {baseline: 0.3}
  intermediates:
    week_6:
      means: {never_taker: -0.7, complier: [0, 0.6], always_taker: 1.4}
      slopes: {baseline: 0.6}
      assignment_slope: 0.7  # the higher the score, the likelier the second offer
  outcome:
    means: {never_taker: -1.4, complier: {00: 0, 01: 0.7, 10: 0.7, 11: 1.2}, always_taker: 2.4}
    slopes:
      baseline: 0.4
      week_6: {all: 0.7, complier: {all: 0.7, 01: 0.3, 11: 0.3}}
