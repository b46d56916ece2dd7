_target_: toy.sequences
modality: signals
form: sequence
