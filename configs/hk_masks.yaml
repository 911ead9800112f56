# Face masks and hand hygiene against influenza in Hong Kong households (Cowling and others, 2009).
data:
  path: ../sample_data/hk_masks.csv
  cluster: cluster   # the household
  assignment: z      # 1: assigned masks and hand hygiene
  uptake: d          # 1: adhered to both
  outcome: y         # 1: not infected
  covariates: [male, age, vaccinated]
assumptions:
  # Splits the effect into its two routes. The data cannot test either assumption.
  homogeneity: [4b, 5b]
