# The mean and SD over time of a pretrained speech encoder's states.
_target_: painnet.features.audio.speech.extract
modality: audio
form: table
encoder: openai/whisper-base  # a Hugging Face name or a folder: Whisper, wav2vec 2.0, HuBERT or WavLM
layer: null  # transformer layers to pass through; null: half of them
rate: null  # Hz that sets the band heard; null: 16,000, or the lowest in a corpus that mixes in lower rates

_about_:
  version: 1
  embeds: true
  methods: >-
    Each sound was described by the mean and SD over time of the states of a pretrained speech
    encoder
