"""The trained model: its config, its inputs, adapting and predicting, and the SavedModel."""
