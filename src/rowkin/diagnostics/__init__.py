"""What else a study says of its models: lift, segments, stability and importance."""
