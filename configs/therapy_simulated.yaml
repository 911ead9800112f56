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
