defaults: [model_checkpoint, early_stopping]
