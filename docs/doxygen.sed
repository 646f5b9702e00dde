# Presents a header to Doxygen.

# Comments are plain, and stand above what they describe or behind it. A file's first one is about the file.
1,/^#pragma once/s|.*||
s|// *NOLINT.*||
s|  // namespace.*||
s|^( *)// |\1/// |
s|([^ /] +)// |\1///< |

s/^ *friend [^(]*;$//
