# shellcheck shell=bash disable=SC2154
# Bash completion for weft. The build appends its tables, from the commands' own help.
# Where it offers nothing, bash offers files.

_weft_offer() { mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]#=}"); }

# For a value of the kind that the help calls $1.
_weft_offer_value() {
  case $1 in
  *FILE* | PATH) return ;;
  DIRECTOR*) compopt -o dirnames 2>/dev/null ;;
  COMMAND) _weft_offer -c ;;
  GROUP) _weft_offer -g ;;
  HOST*,...) _weft_offer -A hostname ;;
  NAME*) _weft_offer -e ;;
  *'|'*) _weft_offer -W "$(tr '|' '\n' <<<"$1" | grep -v '[[:upper:]]')" ;;
  esac
  compopt +o default 2>/dev/null
}

_weft() {
  local command=weft due=() has_program='' word i
  [[ ${COMP_WORDS[0]##*/} == mpi* ]] && command='weft run'
  COMPREPLY=()

  # Bash makes a word of each = and :, so those are put back into the word that they were typed in.
  local words=() rest=${COMP_LINE:0:COMP_POINT}
  for ((i = 0; i <= COMP_CWORD; ++i)); do
    if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then words+=(''); fi
    words[-1]+=${COMP_WORDS[i]}
    rest=${rest#*"${COMP_WORDS[i]}"}
  done

  for word in "${words[@]:1:${#words[@]}-2}"; do
    if [[ $word == : ]]; then
      has_program=''
    elif [[ $has_program ]]; then
      continue
    elif ((${#due[@]} > 0)); then
      [[ ${due[0]} == NAME && $word == *=* ]] && due=()
      due=("${due[@]:1}")
    elif [[ $word == -* ]]; then
      word=${word#-}
      read -ra due <<<"${_weft_values[$command ${word#-}]-}"
    elif [[ " ${_weft_commands[$command]} " == *" $word "* ]]; then
      command+=" $word"
    elif [[ $command == 'weft run' || $command == 'weft exec' ]]; then
      has_program=yes
    fi
  done

  word=${words[-1]}
  if [[ $has_program ]]; then
    return
  elif ((${#due[@]} > 0)); then
    _weft_offer_value "${due[0]}"
  elif [[ $word == -*=* ]]; then
    word=${word%%=*} && word=${word#-}
    _weft_offer_value "${_weft_values[$command ${word#-}]-}"
  elif [[ $word == -* ]]; then
    _weft_offer -W "${_weft_options[$command]}"
  elif [[ $command == 'weft run' || $command == 'weft exec' ]]; then
    [[ $word == */* ]] || _weft_offer -c
  else
    _weft_offer -W "${_weft_commands[$command]}"
  fi
}

complete -o default -F _weft weft mpiexec.weft mpirun.weft
# The usual names may be another MPI's.
if [[ $(type -P mpiexec) -ef $(type -P weft) ]]; then complete -o default -F _weft mpiexec mpirun; fi
