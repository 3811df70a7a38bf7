"""From folders of labelled meshes to trained models and predictions."""
