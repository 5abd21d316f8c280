"""These networks settle on a sentence's parse or on a damaged state's tree. They use no chart."""
