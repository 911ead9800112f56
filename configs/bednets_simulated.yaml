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
simulation:  # what ced simulate made the data from; ced fit does not use it
  clusters: 40
  cluster_size: [10, 20]
  shares: {never_taker: 0.37, complier: 0.41, always_taker: 0.22}
  covariates:
    schooling_years: {between: [0, 12]}
    owns_radio: {share: 0.5}
    head_age: {between: [22, 62]}
    km_to_clinic: {between: [1, 15], by_cluster: true}
  uptake:
    icc: 0.07
    slopes: {schooling_years: 0.05, owns_radio: 0.25, km_to_clinic: -0.04}
  outcome:
    trials: [2, 7]
    means:  # malaria cases a person: in a control village, and in one that had the offer
      never_taker: [0.41, 0.33]
      complier: [0.38, 0.16]
      always_taker: [0.19, 0.14]
    icc: 0.09
    slopes: {schooling_years: -0.06, owns_radio: -0.2, head_age: 0.005, km_to_clinic: 0.05}
  departure: {5b: 0}  # so 5b holds exactly, and 4b only nearly
