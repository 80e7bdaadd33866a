"""Results as one self-contained HTML file, for a person who must judge the texts."""
