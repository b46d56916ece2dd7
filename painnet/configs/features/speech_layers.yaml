# The mean and SD of each early layer of a pretrained speech encoder, leaving out the pauses.
_target_: painnet.features.audio.speech.extract
modality: audio
form: table
encoder: openai/whisper-base  # a Hugging Face name or a folder: Whisper, wav2vec 2.0, HuBERT or WavLM
layer: null  # transformer layers to pass through; null: half of them
each_layer: true  # false: the last layer alone, pauses included, which is features=speech
rate: null  # Hz that sets the band heard; null: 16,000, or the lowest in a corpus that mixes in lower rates

_about_:
  version: 1
  embeds: true
  methods: >-
    Each sound was described by the mean and SD over time of the states of a pretrained speech
    encoder
