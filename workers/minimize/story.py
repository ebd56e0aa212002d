from workers.minimize.recording import Recording

Story = Recording
