"""What a world can hold: the catalogue, users' meshes and URDFs, and where each can be grasped."""
