# A SIMULATED bed-net trial. The true effects are in sample_data/bednets_simulated_truth.csv.
data:
  path: ../sample_data/bednets_simulated.csv
  cluster: village
  assignment: offered
  uptake: bought_nets
  outcome: malaria_cases
  trials: household_size
  covariates: [schooling_years, owns_radio, head_age, km_to_clinic]
model:
  family: binomial
  # Simpler than the defaults, which let slopes differ by arm and village effects by stratum.
  slopes: by_stratum
  cluster_effects: shared
assumptions:
  homogeneity: [4b, 5b]
