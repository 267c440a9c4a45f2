"""What the engines answered in earlier runs, filed under the content of all that each answer depends on."""
