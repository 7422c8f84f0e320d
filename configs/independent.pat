# The targets of orthogonal.pat, with inputs that overlap but are linearly independent.
a  + + + + - - - -  |  + - + - + - + -
b  + + + - + - - -  |  + - - + + - - +
c  + - + + - - - +  |  + + - - - - + +
