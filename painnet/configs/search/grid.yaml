# Each fold tries every combination in the space on its own training subjects, and keeps the best.
method: grid
space: null  # null: the model's usual one; or your own, as in +search.space.model.C=[1,10]
folds: 5  # inner folds, of whole subjects
score: auto  # mean_recall, or mse for ratings; also accuracy, balanced_accuracy and mae
